"""/flamegraph, its differential form, and the parts of /top and /series that follow one function."""

import pytest

from support.wire import Instance, Row

START = 1_700_000_000


def rows(**changed):
    """`walk` recurs."""
    sizes = {"main_parse": 600, "main_walk_walk_copy": 300, "main_walk": 99, "main_log_copy": 1} | changed
    return [Row(tuple(stack.split("_")), 1000, count) for stack, count in sizes.items() if count]


@pytest.fixture(scope="module")
def tree(module_server):
    Instance(module_server, "tree", start=START).push(allocated=rows(), live=rows())
    return lambda path="flamegraph", **parameters: module_server.get(path, select="tree", **parameters)


def outline(answer, *fields):
    return [(" " * node["depth"] + node["name"], *(node[field] / 1000 for field in fields)) for node in answer["nodes"]]


def test_nodes_follow_their_parents_the_largest_first(tree):
    answer = tree()
    assert (answer["total"], answer["low"], answer["high"]) == (1_000_000,) * 3
    assert outline(answer, "total", "self") == [
        ("main", 1000, 0),
        (" parse", 600, 600),
        (" walk", 399, 99),
        ("  walk", 300, 0),
        ("   copy", 300, 300),
        (" log", 1, 0),
        ("  copy", 1, 1),
    ]


def test_objects_weigh_a_tree_of_objects(module_server):
    Instance(module_server, "mix", start=START).push(live=[Row("main;few", 10**6, 1), Row("main;many", 8, 99)])
    answer = module_server.get("flamegraph", select="mix", metric="live_objects", min_share=0.1)
    assert [(node["name"], node["total"]) for node in answer["nodes"]] == [("main", 100), ("many", 99)]


def test_inverted_it_starts_at_the_allocating_functions(tree):
    assert outline(tree(invert="on", min_share=0.2), "total") == [
        ("parse", 600),
        (" main", 600),
        ("copy", 301),
        (" walk", 300),
        ("  walk", 300),
        ("   main", 300),
    ]


def test_a_function_that_recurs_counts_once_for_callers_and_callees(tree):
    assert outline(tree(function="walk"), "total") == [("walk", 399), (" walk", 300), ("  copy", 300)]
    callers = tree(function="walk", invert="on")
    assert outline(callers, "total") == [("walk", 399), (" walk", 300), ("  main", 300), (" main", 99)]
    assert callers["total"] == 399_000


def test_zooming_brings_back_what_was_pruned_and_keeps_the_ancestors_whole(tree):
    assert "log" not in [node["name"] for node in tree(min_share=0.01)["nodes"]]
    log = next(node["id"] for node in tree(metric="alloc_objects")["nodes"] if node["name"] == "log")
    answer = tree(min_share=0.01, zoom=log)
    assert answer["zoom"] == log
    assert outline(answer, "total") == [("main", 1000), (" log", 1), ("  copy", 1)]


def test_a_node_that_is_gone_gives_the_whole_tree(tree, module_server):
    assert tree(zoom="abc")["zoom"] is None and tree(zoom="abc")["nodes"] == tree()["nodes"]
    assert "`zoom`" in module_server.problem("flamegraph", zoom="main")


def test_a_search_counts_pruned_stacks_and_each_stack_once(tree):
    assert tree(search="COP", min_share=0.5)["matched"]["total"] == 301_000
    assert tree(search="walk")["matched"]["total"] == 399_000
    assert tree()["matched"] is None


def test_a_tree_is_cut_to_its_limit_and_keeps_its_total(server):
    Instance(server, start=START).push(live=[Row(f"g{i % 100};f{i}", 10, 1) for i in range(12_000)])
    answer = server.get("flamegraph", min_share=0)
    assert (answer["total"], len(answer["nodes"]), answer["min_share"]) == (120_000, 100, 0.0001)


def test_top_and_series_follow_one_function(tree):
    assert [(row["name"], row["self_low"]) for row in tree("top", search="A", sort="total")["rows"]] == [
        ("main", 0),
        ("parse", 600_000),
        ("walk", 99_000),
    ]
    assert [row["function"] for row in tree("top", function="copy", by="stack")["rows"]] == ["copy", "copy"]
    parts = {one["labels"]["part"]: one["points"][-1][1] for one in tree("series", function="walk")["series"]}
    assert parts == {"self": 99_000, "callees": 300_000}


def test_a_comparisons_tree_is_per_request_and_follows_a_rename(server):
    Instance(server, version="1", start=START).push(allocated=rows(), work={"request": 10})
    tripled = rows(main_parse=0, main_decode=1800, main_walk_walk_copy=1800, main_walk=297, main_log_copy=0)
    Instance(server, version="2", start=START).push(allocated=tripled, work={"request": 30})
    sides = {"base": '{version="1"}', "head": '{version="2"}'}
    answer = server.get("compare/flamegraph", **sides, min_share=0)
    assert answer["per"] == "request"
    assert outline(answer, "base", "head") == [
        ("main", 100, 129.9),
        (" decode", 60, 60),
        (" walk", 39.9, 69.9),
        ("  walk", 30, 60),
        ("   copy", 30, 60),
        (" log", 0.1, 0),
        ("  copy", 0.1, 0),
    ]
    markdown = server.request("GET", "compare/markdown", **sides).text
    assert markdown == server.cli("compare", *sides.values(), "--format", "markdown", expect=1).stdout
