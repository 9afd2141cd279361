"""What /services, /instances, /top, /series and /sizes answer, for pushes whose figures are known by construction."""

import time

import pytest

from support.wire import Instance, Row

MIB = 1 << 20
T0 = (int(time.time()) // 3600 - 3) * 3600


def by_name(answer, field="self"):
    return {row["name"]: row[field] for row in answer["rows"] if row[field]}


def levels(answer):
    (series,) = answer["series"]
    return [value for _, value in series["points"]]


def hold(server, start, seconds, size, final=True, **identity):
    """An instance that holds one block for its whole life, and pushes every ten seconds."""
    instance = Instance(server, start=start, **identity)
    for age in range(10, seconds + 1, 10):
        rows = [Row("main;fill", size)] if age == 10 else []
        instance.push(10, allocated=rows, live=rows, final=final and age == seconds)
    return instance


def test_self_and_total_count_a_recursive_function_once(server):
    rows = [
        Row("main;walk@w.c:5;walk@w.c:5;walk@w.c:9", 100, 3),
        Row("main;walk@w.c:7;leaf@l.c:1", 10, 50),
        Row("main", 7),
    ]
    Instance(server).push(allocated=rows)
    answer = server.get("top", metric="alloc_bytes")
    assert (answer["total"], answer["low"], answer["high"]) == (807, 807, 807)
    assert [(row["name"], row["self"], row["total"]) for row in answer["rows"]] == [
        ("leaf", 500, 500),
        ("walk", 300, 800),
        ("main", 7, 807),
    ]
    assert (answer["rows"][1]["file"], answer["rows"][1]["line"]) == ("w.c", 9)
    assert by_name(server.get("top", metric="alloc_objects", sort="total"), "total") == {
        "main": 54,
        "walk": 53,
        "leaf": 50,
    }
    assert by_name(server.get("top", metric="alloc_bytes", by="line"), "total") == {
        "leaf l.c:1": 500,
        "walk w.c:7": 500,
        "walk w.c:9": 300,
        "walk w.c:5": 300,
        "main": 807,
    }
    assert by_name(server.get("top", metric="alloc_bytes", by="stack")) == {
        "main;walk;leaf": 500,
        "main;walk;walk;walk": 300,
        "main": 7,
    }
    cut = server.get("top", metric="alloc_bytes", limit=1)
    assert (len(cut["rows"]), cut["omitted"], cut["total"]) == (1, 2, 807)


def test_wrappers_are_charged_to_their_callers(server):
    rows = [
        Row("main;store;zmalloc;malloc", 1),
        Row("main;parse|std::vector<int>::push_back|std::allocator<int>::allocate;operator new", 2),
        Row("main;query;sqlite3Malloc;0x10", 4),
        Row("main;std::sort;compare", 8),
        Row("main;render;pool_get", 16),
        Row("main;0x20", 32),
    ]
    Instance(server).push(allocated=rows)
    folded = {"store": 1, "parse": 2, "query": 4, "compare": 8, "pool_get": 16, "app+0x20": 32}
    answer = server.get("top", metric="alloc_bytes")
    assert by_name(answer) == folded
    assert answer["quality"]["unnamed_share"] == pytest.approx(32 / 63)
    assert by_name(server.get("top", metric="alloc_bytes", more_wrappers="pool_*"))["render"] == 16
    assert by_name(server.get("top", metric="alloc_bytes", more_wrappers="app+0x20"))["main"] == 32
    kept = by_name(server.get("top", metric="alloc_bytes", wrappers="off"))
    assert (kept["zmalloc"], kept["std::allocator<int>::allocate"], kept["app+0x10"]) == (1, 2, 4)


def test_live_bytes_are_never_added_over_restarts(server):
    for run in range(10):
        hold(server, T0 + 30 * run, 30, 256 * MIB)
    assert server.get("top")["total"] == 256 * MIB
    assert server.get("top", at="last")["total"] == 2560 * MIB
    assert server.get("top", at="mean", to=T0 + 300)["total"] == 256 * MIB
    assert server.get("top", at="mean", to=T0 + 600)["total"] == 128 * MIB
    assert server.get("top", metric="alloc_bytes")["total"] == 2560 * MIB
    for _ in range(3):
        hold(server, int(time.time()) - 30, 20, 256 * MIB, final=False)
    assert server.get("top")["total"] == 768 * MIB
    assert server.get("top", from_="now-1s")["total"] == 768 * MIB
    assert server.get("top", to=T0 + 100)["total"] == 256 * MIB


def test_a_range_holds_the_pushes_that_end_in_it(server):
    instance = Instance(server, start=T0)
    for push in range(8):
        instance.push(10, allocated=[Row("main", 1 << push)])
    assert server.get("top", metric="alloc_bytes", from_=T0 + 20, to=T0 + 50)["total"] == 4 + 8 + 16
    spelled = time.strftime("%Y-%m-%dT%H:%M:%S+01:00", time.gmtime(T0 + 3600 + 70))
    answer = server.get("top", metric="alloc_bytes", from_=spelled)
    assert (answer["total"], answer["from"]) == (128, T0 + 70)
    assert server.get("top", metric="alloc_bytes")["from"] == T0


def test_the_peak_is_that_of_the_largest_instance(server):
    Instance(server, "other").push(allocated=[Row("main", 1)])
    assert server.get("top", metric="peak_bytes")["total"] is None
    small, large = Instance(server), Instance(server)
    small.push(peak=[Row("main;a", 100)])
    large.push(peak=[Row("main;b", 300), Row("main;c", 50)])
    large.push(final=True)
    answer = server.get("top", metric="peak_bytes")
    assert (answer["total"], answer["instance"], by_name(answer)) == (350, large.id, {"b": 300, "c": 50})


def test_a_heap_inherited_from_an_ended_parent_counts_once(server):
    parent = hold(server, T0, 20, 1000)
    for _ in range(3):
        child = Instance(server, start=T0 + 5)
        child.identity.parent_id = parent.identity.instance_id
        for push in range(4):
            child.push(10, live=[Row("main;work", 10)], gauges={"inherited_bytes": 1000}, final=push == 3)
    assert by_name(server.get("top", to=T0 + 20)) == {"fill": 1000, "work": 30}
    assert by_name(server.get("top")) == {"[inherited]": 1000, "work": 30}
    assert levels(server.get("series", step="10s", from_=T0 + 10)) == [1030] * 4


@pytest.mark.parametrize("step", ["1s", "7s", "10s", "1m", "5m", "1h", None])
def test_a_series_reads_the_same_level_at_any_step(server, step):
    for host in range(3):
        instance = Instance(server, start=T0 + 13, host=f"h{host}")
        for push in range(20):
            instance.push(10, allocated=[Row("main", 100, 50)], live=[Row("main", 256 * MIB)], final=push == 19)
    assert set(levels(server.get("series", metric="live_bytes", step=step))) == {768 * MIB}
    assert set(levels(server.get("series", metric="alloc_bytes", step=step))) == {1500}
    assert set(levels(server.get("series", metric="alloc_objects", step=step, from_=T0 + 37, to=T0 + 141))) == {15}


def test_a_rate_stops_where_an_instance_has_yet_to_report(server):
    for pushes in (5, 3):
        instance = Instance(server, start=T0)
        for _ in range(pushes):
            instance.push(10, allocated=[Row("main", 100)])
    assert server.get("series", metric="alloc_bytes", step="10s")["series"][0]["points"] == [
        [T0 + 10, 20],
        [T0 + 20, 20],
        [T0 + 30, 20],
    ]


def test_series_group_by_labels_and_function(server):
    for region, count in (("eu", 1), ("eu", 2), ("us", 4)):
        rows = [Row("main;big", 1000, count), Row("main;small", 10, count), Row("main;tiny", 1, count)]
        Instance(server, start=T0, region=region).push(10, live=rows, gauges={"rss_bytes": count * MIB}, final=True)

    def grouped(**parameters):
        answer = server.get("series", step="10s", **parameters)
        return {tuple(series["labels"].values()): series["points"] for series in answer["series"]}

    assert grouped(group_by="region") == {("eu",): [[T0 + 10, 3033]], ("us",): [[T0 + 10, 4044]]}
    assert grouped(group_by="function", limit=1) == {("big",): [[T0 + 10, 7000]], ("[rest]",): [[T0 + 10, 77]]}
    assert grouped(group_by="function, region")["us", "small"] == [[T0 + 10, 40]]
    assert grouped(metric="rss_bytes") == {(): [[T0 + 10, 7 * MIB]]}


def test_sizes_merge_across_hosts(server):
    Instance(server).push(allocated=[Row("main;a", 4096, 10), Row("main;b", 4097, 5)])
    Instance(server).push(allocated=[Row("main;a", 4097, 6), Row("main;b", 10000, 1)])
    answer = server.get("sizes")
    assert [(c["min"], c["max"], c["objects"], c["bytes"]) for c in answer["classes"]] == [
        (3585, 4096, 10, 40960),
        (4097, 5120, 11, 45067),
        (8193, 10240, 1, 10000),
    ]
    assert [(s["size"], s["bytes"], s["error"], s["certain"]) for s in answer["top_sizes"]] == [
        (4097, 45067, 0, True),
        (4096, 40960, 0, True),
        (10000, 10000, 0, True),
    ]
    assert [size["size"] for size in answer["large_sizes"]] == [10000]
    assert server.get("sizes", limit=1)["unlisted_bytes"] == 40960
    assert [c["objects"] for c in server.get("sizes", function="a")["classes"]] == [10, 6]
    assert "nothing" in server.get("sizes", function="nothing")["note"]


def test_sizes_coarsen_and_show_large_blocks_and_rounding(server):
    rows = [Row("main", 5, 2, usable=24), Row("main", 4100, 10, usable=5120), Row("main", 8192), Row("main", MIB)]
    Instance(server).push(allocated=rows)
    answer = server.get("sizes", ratio=2, large="64KiB")
    assert [(c["min"], c["max"], c["bytes"], c["rounding_bytes"]) for c in answer["classes"]] == [
        (0, 8, 10, 38),
        (4097, 8192, 49192, 10200),
        (MIB / 2 + 1, MIB, MIB, 0),
    ]
    assert (answer["ratio"], answer["rounding_bytes"]) == (2, 10238)
    assert [c["max"] for c in answer["top_classes"]] == [MIB, 8192, 8]
    assert [c["max"] for c in answer["large_classes"]] == [s["size"] for s in answer["large_sizes"]] == [MIB]
    assert [s["size"] for s in server.get("sizes", large=4100)["large_sizes"]] == [MIB, 4100, 8192]


@pytest.mark.parametrize("busy_rounds", [1, 30, 200])
def test_a_quiet_round_barely_moves_the_typical_mix(server, busy_rounds):
    instance = Instance(server, start=T0)
    for _ in range(busy_rounds):
        instance.push(allocated=[Row("main", 1000, 75), Row("main", 100, 250)])
    instance.push(allocated=[Row("main", 100, 10)])
    instance.push()
    volume = 100_000 * (1 - 0.9**busy_rounds)
    weight = 1000 / (1000 + 9 * volume)
    answer = server.get("sizes")
    for large, small in (answer["top_sizes"], answer["top_classes"]):
        assert (large["current_share"], small["current_share"]) == (0, 1)
        assert large["typical_share"] == pytest.approx(0.75 * (1 - weight), rel=1e-5)
        assert small["typical_share"] == pytest.approx(0.25 * (1 - weight) + weight, rel=1e-5)


def test_sizes_of_two_selections_stand_side_by_side(server):
    Instance(server, version="1").push(allocated=[Row("main", 4096)])
    Instance(server, version="2").push(allocated=[Row("main", 4100)])
    answer = server.get("sizes", select='{version="2"}', base='{version="1"}')
    assert (answer["top_sizes"][0]["size"], answer["base"]["top_sizes"][0]["size"]) == (4100, 4096)


def test_threads_labels_and_heaps_select_rows(server):
    rows = [
        Row("main;pool", 1000),
        Row("main;parse", 1, labels=(("tenant", "a"),)),
        Row("main;parse", 2, labels=(("tenant", "b"),)),
        Row("main;node", 40, labels=(("heap", "arena"), ("tenant", "a"))),
    ]
    for tier in ({"tier": "canary"}, {}):
        instance = Instance(server, start=T0, **tier)
        for push in range(12):
            instance.push(allocated=rows, live=[] if push else rows, final=push == 11)
    for selector, size, instances in [
        ("app", 1003, 2),
        ('app{heap="malloc"}', 1003, 2),
        ('app{heap="arena"}', 40, 2),
        ('app{heap=~".*"}', 1043, 2),
        ('app{tenant="a"}', 1, 2),
        ('app{tenant!="a"}', 1002, 2),
        ('app{tenant="a",heap=~".*",tier="canary"}', 41, 1),
    ]:
        answer = server.get("top", select=selector)
        assert (answer["total"], answer["quality"]["instances"]) == (size * instances, instances), selector
        assert server.get("top", select=selector, metric="alloc_bytes")["total"] == 12 * size * instances
        assert set(levels(server.get("series", select=selector, step="1m"))) == {size * instances}
        assert set(levels(server.get("series", select=selector, metric="alloc_bytes"))) == {size * instances / 10}
    for label, expected in [("tenant", {"": 2000, "a": 2, "b": 4}), ("heap", {"malloc": 2006, "arena": 80})]:
        series = server.get("series", group_by=label)["series"]
        assert {one["labels"][label]: one["points"][-1][1] for one in series} == expected
    listed = {label["name"]: label["values"] for label in server.get("labels", metric="live_bytes")["labels"]}
    assert listed["tier"] == [{"value": "canary", "instances": 1}]
    assert listed["heap"] == [{"value": "malloc", "total": 2006}, {"value": "arena", "total": 80}]
    assert listed["tenant"] == [{"value": "a", "total": 82}, {"value": "b", "total": 4}]
    assert server.get("sizes", select='{tenant="a"}')["unlisted_bytes"] is None


def test_naming_mallocs_heap_changes_no_answer(server):
    rows = [Row("main;pool", 1000, usable=1024), Row("main;node", 1000, labels=(("heap", "arena"),))]
    gauges = {"rss_bytes": MIB, "rss_anonymous_bytes": MIB}
    Instance(server, start=T0).push(allocated=rows, live=rows, peak=rows[:1], gauges=gauges, final=True)
    for route, key in ("sizes", "top_sizes"), ("memory", "parts"), ("timeline", "snapshots"), ("top", "rows"):
        assert server.get(route, select='app{heap="malloc"}')[key] == server.get(route, select="app")[key] != []
    assert server.get("top", select='app{heap="malloc"}', metric="peak_bytes")["total"] == 1000
    assert server.get("top", select='app{heap="malloc",heap="arena"}')["total"] == 0


def test_sizes_that_a_source_does_not_tell_are_null_or_set_apart(server):
    arena = Row("main;node", 8, labels=(("heap", "arena"),))
    push = (instance := Instance(server)).message(allocated=[Row("main;pool", 1, 10, usable=24), arena])
    push.allocated.usable_bytes[1] = 0
    instance.send(push)
    assert [server.get("sizes", select=select)["rounding_bytes"] for select in ("app", '{heap=~".*"}')] == [230, None]

    server.cli("import", "--service=folded", "--metric=alloc_bytes", "-", input="main;a 1000\nmain;b 500\n")
    alone, mixed = server.get("sizes", select="folded"), server.get("sizes")
    assert [alone[key] for key in ("bytes", "objects", "rounding_bytes", "unlisted_bytes")] == [None] * 4
    assert "tell no sizes" in alone["note"] and (mixed["bytes"], mixed["unsized_bytes"]) == (10, 1500)
    assert "leaves out 1.46 KiB" in server.cli("sizes").stdout


def test_a_metric_that_a_source_lacks_is_null(server):
    log = Instance(server)
    log.identity.imported, log.identity.lacks = True, 15
    log.push(final=True)
    assert server.get("instances")["instances"][0]["state"] == "imported"
    assert (server.get("top")["total"], server.get("series")["series"]) == (None, [])


def test_services_and_instances_are_listed(server):
    old = hold(server, T0, 10, 5, service="checkout", version="1.9", region="eu")
    new = hold(server, T0 + 60, 10, 7, final=False, service="checkout", version="1.10")
    hold(server, T0, 10, 1, service="auth")
    services = server.get("services")["services"]
    assert [(s["name"], s["versions"], s["instances"], s["running"]) for s in services] == [
        ("auth", ["1"], 1, 0),
        ("checkout", ["1.9", "1.10"], 2, 1),
    ]
    earlier = server.get("services", select="checkout", to=T0 + 10)["services"][0]
    assert (earlier["running"], earlier["running_at_end"], earlier["imported"]) == (0, 1, 0)
    instances = server.get("instances", select="checkout", readings="on")["instances"]
    assert [(i["id"], i["state"], i["reading"]["live_bytes"]) for i in instances] == [
        (new.id, "running", 7),
        (old.id, "exited", 5),
    ]
    assert instances[1]["labels"] == {
        "service": "checkout",
        "version": "1.9",
        "host": "host-1",
        "exe": "app",
        "region": "eu",
    }
    assert len(server.get("instances", state="exited")["instances"]) == 2


def test_selectors_match_as_in_prometheus(server):
    instances = [
        Instance(server, "checkout", "1.4", host="eu-1", tier="canary"),
        Instance(server, "checkout", "1.40", host="eu-2"),
        Instance(server, "checkout", "1x4", host="us-eu-1"),
        Instance(server, 'my "odd" app', "1.4", host="é"),
    ]
    for number, instance in enumerate(instances):
        instance.push(allocated=[Row("main", 1 << number)])
    for selector, expected in {
        "": 15,
        " checkout ": 7,
        "checkout{}": 7,
        'checkout{version="1.4"}': 1,
        '{version="1.4"}': 9,
        'checkout{version=~"1.4"}': 5,
        r'checkout{version=~"1\.4"}': 1,
        r'checkout{version=~"1\\.4.?"}': 3,
        "checkout { host =~ 'eu-.*' , tier != `canary` , }": 2,
        '{host!~"eu-1|eu-2"}': 12,
        '{host=~"."}': 8,
        'checkout{tier=""}': 6,
        r'{service="my \"odd\" app"}': 8,
        f'{{instance="{instances[1].id}"}}': 2,
    }.items():
        assert server.get("top", select=selector, metric="alloc_bytes")["total"] == expected, selector


def test_a_selection_of_nothing_says_why(server):
    assert "no service has reported" in server.get("top")["note"]
    hold(server, T0, 10, 5, service="checkout", version="1.4")
    assert 'there is "checkout"' in server.get("top", select="chekout")["note"]
    assert 'version="1.5"; there is "1.4"' in server.get("series", select='checkout{version="1.5"}')["note"]
    assert "none has a label `verison`" in server.get("sizes", select='{verison="1.4"}')["note"]
    assert "no data in the range" in server.get("top", from_="now-1m")["note"]


def test_bad_queries_name_their_cause(server):
    hold(server, T0, 20, 5, host="a" * 200)
    for parameters, cause in [
        ({"select": "app{version=1}"}, "a value in quotes"),
        ({"select": 'app{version="1"'}, "`,` or `}`"),
        ({"select": 'app{version="1}'}, "closing quote"),
        ({"select": 'version="1"'}, "`{` before any labels"),
        ({"select": 'app{version=="1"}'}, "character 13"),
        ({"select": "app{} x"}, "nothing after"),
        ({"select": '{host=~"a)|(b"}'}, "regular expression for `host`"),
        ({"select": r'{host=~"(a|aa)+\\d"}'}, "backtracks"),
        ({"select": "{" + 'a="",' * 65 + "}"}, "more than 64"),
        ({"from": "yesterday"}, "not a time"),
        ({"from": "2026-01-01T00:00:00"}, "not a time"),
        ({"to": "1767225600000"}, "milliseconds"),
        ({"from": "now", "to": "now-1h"}, "range is empty"),
        ({"step": "0"}, "at least 1ms"),
        ({"step": "1ms"}, "more than 11000 points"),
        ({"group_by": "a-b"}, "`group_by`"),
        ({"metric": "peak_bytes"}, "`metric`"),
    ]:
        assert cause in server.problem("series", **parameters), parameters
