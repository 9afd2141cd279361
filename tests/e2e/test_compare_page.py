"""The page /compare."""

import json
from html.parser import HTMLParser
from urllib.parse import urlencode

import pytest

from support.gates import AWKWARD, AWKWARD_SHOWN, GROWN, USUAL, release, thin_release


class Page(HTMLParser):
    def __init__(self, response, status=200):
        super().__init__()
        assert response.status == status, response.text
        assert response.headers["Content-Type"] == "text/html; charset=utf-8"
        self.elements, self.texts = [], []
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def all(self, name):
        return [attributes for tag, attributes in self.elements if tag == name]

    @property
    def form(self):
        return {field["name"]: field["value"] for field in self.all("input")}


def visit(server, status=200, **parameters):
    return Page(server.request("GET", "/compare", headers={"Accept": "text/html"}, **parameters), status)


@pytest.fixture(scope="module")
def sides(module_server):
    return {"base": release(module_server, "shop", "1", USUAL), "head": release(module_server, "shop", "2", GROWN)}


def test_it_shows_the_verdict_and_a_findings_evidence(module_server, sides):
    page = visit(module_server, **sides)
    answer = module_server.get("compare", **sides)
    shown = {"Regression", answer["reason"], "render_page", "+50%", "4.00 KiB", "6.00 KiB", "src/render.c:88"}
    shown |= {"blocks grew from 4096 B to 6144 B", "serve.c:31", "6.00 KiB on 2-0", "parse_header"}
    assert shown <= set(page.texts)
    assert any(text.startswith("Growth of") for text in page.texts)
    targets = {"#" + section["id"] for section in page.all("section") if "id" in section}
    assert targets and targets == {link["href"] for link in page.all("a") if link["href"].startswith("#")}


def test_an_inconclusive_page_says_what_more_is_needed(module_server):
    base, head = (thin_release(module_server, "thin", version, USUAL) for version in "12")
    advice = module_server.get("compare", base=base, head=head)["more_data"]["text"]
    assert {"Inconclusive", advice} <= set(visit(module_server, base=base, head=head).texts)


def test_the_form_asks_the_same_question_again(module_server, sides):
    budget = json.dumps({"limits": [{"metric": "alloc_bytes", "max": 9216}]})
    asked = sides | {"min_effect": "0.6", "metric": "alloc_bytes", "head_from": "now-2h", "budget": budget, "look": "2"}
    page = visit(module_server, **asked)
    assert {"Exceeded", "9.00 KiB"} <= set(page.texts)
    assert {name: value for name, value in page.form.items() if value} == asked
    assert "Exceeded" in visit(module_server, **page.form).texts
    assert "Exceeded" in Page(module_server.request("POST", "/compare", urlencode(page.form))).texts


def test_with_no_question_it_is_the_empty_form(module_server):
    form = visit(module_server).form
    assert {"base", "head"} <= set(form) and not any(form.values())


@pytest.mark.parametrize("head, status", [("shop{", 400), ('shop{version="9"}', 404), (None, 400)])
def test_an_error_is_a_page_that_keeps_what_was_typed(module_server, sides, head, status):
    page = visit(module_server, status, base=sides["base"], head=head)
    assert module_server.problem("compare", status, base=sides["base"], head=head) in page.texts
    assert (page.form["base"], page.form["head"]) == (sides["base"], head or "")


def test_names_are_only_ever_text(module_server):
    for size in 4096, 8192:
        release(module_server, "odd", str(size), {("main", "<img src=x>", f"{AWKWARD}@<i>.c:1"): size}, host="\"><i>'")
    page = visit(module_server, base='odd{version="4096",host!="\\"><i>"}', head='odd{version="8192"}')
    shortened = "<…>" + AWKWARD_SHOWN.partition(">")[2].replace("(g)", "")
    assert {shortened, "<img src=x>", "<i>.c:1", "\"><i>'"} <= set(page.texts)
    assert AWKWARD_SHOWN in {code.get("title") for code in page.all("code")}
    assert not page.all("img") + page.all("i") + page.all("script")
    assert not [name for _, attributes in page.elements for name in attributes if name.startswith("on")]


def test_long_names_are_shortened_as_on_the_dashboard(module_server):
    names = {
        "shop::Map<int, std::vector<char, std::allocator<char> > >::insert(int, char const*) const": "shop::Map<…>::insert",
        "(anonymous namespace)::Cache::grow(unsigned long)": "Cache::grow",
        "std::__cxx11::basic_string<char>::reserve[abi:cxx11](unsigned long)": "std::basic_string<…>::reserve",
        "Log::operator<<(Order const&)": "Log::operator<<",
        "Handle<T>::operator->() const": "Handle<…>::operator->",
        "<shop::Cart as core::clone::Clone>::clone": "shop::Cart::clone",
        "a::Cart::add(int)::{lambda(int)#1}::operator()(int) const": "a::Cart::add::{lambda#1}::operator()",
    }
    base, head = (
        release(module_server, "long", str(size), {(*names, "net/http.(*conn).serve")[::-1]: size})
        for size in (4096, 8192)
    )
    page = visit(module_server, base=base, head=head)
    assert {*names.values(), "net/http.(*conn).serve", "add::{lambda#1}::operator() +100%"} <= set(page.texts)
    assert {code["title"] for code in page.all("code") if "title" in code} == set(names)
    assert any(text.startswith("shop::Map<…>::insert allocates") for text in page.texts)
