/** How names, figures and selectors read. These need no browser. */
import { expect, test } from "@playwright/test";

import { bytes, change, count, seconds, sentence, share, terse } from "../src/format";
import { shortestName, shortName } from "../src/names";
import { placesOf } from "../src/parts/series";
import { Route } from "../src/route";
import { filterOf, partsOf, selectorOf } from "../src/selector";

test("long names lose their templates and parameters, and keep their operators", () => {
  const cases = {
    load_cart: "load_cart",
    "libfoo.so+0x1a2b": "libfoo.so+0x1a2b",
    "shop::Map<int, std::vector<char, std::allocator<char> > >::insert(int, char const*) const": "shop::Map<…>::insert",
    "(anonymous namespace)::Cache::grow(unsigned long)": "Cache::grow",
    "std::__cxx11::basic_string<char>::reserve[abi:cxx11](unsigned long)": "std::basic_string<…>::reserve",
    "Log::operator<<(Order const&)": "Log::operator<<",
    "Pool<Item>::operator()(int) const": "Pool<…>::operator()",
    "Handle<T>::operator->() const": "Handle<…>::operator->",
    "<shop::Cart as core::clone::Clone>::clone": "shop::Cart::clone",
    "net/http.(*conn).serve": "net/http.(*conn).serve",
  };
  for (const [name, short] of Object.entries(cases)) expect(shortName(name)).toBe(short);
  expect(shortestName("a::b::Cart<int>::add(int)")).toBe("Cart<…>::add");
  expect(shortestName("a::Cart::add(int)::{lambda(int)#1}::operator()(int) const")).toBe("add::{lambda#1}::operator()");
});

test("figures have three digits and a unit", () => {
  const sizes = [0, 999, 1023, 1024, 1536, 10 * 2 ** 20, 5.5 * 2 ** 40, null];
  expect(sizes.map(bytes)).toEqual(["0 B", "999 B", "1023 B", "1.00 KiB", "1.50 KiB", "10.0 MiB", "5.50 TiB", "–"]);
  expect([12, 1234, 2.5e9].map(count)).toEqual(["12", "1.23 k", "2.50 G"]);
  expect([0, 0.00025, 90, 172800].map(seconds)).toEqual(["0 s", "250 µs", "1.50 min", "2.00 d"]);
  expect([0, 0.0001, 0.052, 0.999, 1, NaN].map(share)).toEqual(["0%", "<0.1%", "5.2%", ">99%", "100%", "–"]);
  expect([-0.25, 0, 30].map(change)).toEqual(["−25%", "0%", "+3,000%"]);
  expect(["2.00 MiB", "2.50 s", "100 B"].map(terse)).toEqual(["2 MiB", "2.5 s", "100 B"]);
});

test("a value stays one value in a selector", () => {
  expect(selectorOf("shop", ["host=~eu-.*", 'version != "1.4"'])).toBe('shop{host=~"eu-.*",version!="1.4"}');
  expect(partsOf('shop{a="x,\\"}", b=~"y"}')).toEqual({ service: "shop", filters: ['a="x,\\"}"', 'b=~"y"'] });
  expect(selectorOf("a b", [])).toBe('{service="a b"}');
  expect(selectorOf("", [filterOf("tier", 'x",host="y')])).toBe('{tier="x\\",host=\\"y"}');
  expect(selectorOf("", [filterOf("tier", "~.*")])).toBe('{tier="~.*"}');
});

test("a link keeps the scope, and drops what belongs to one view", () => {
  const route = new Route("#/service?service=a%26b&where=x%3D1&where=y%3D2&zoom=7");
  expect(route.to("leaks")).toBe("#/leaks?service=a%26b&where=x%3D1&where=y%3D2");
  expect(route.with({ where: null, zoom: "8" })).toBe("#/service?service=a%26b&zoom=8");
});

test("the server's clauses read as sentences, and the user's text in them stays", () => {
  expect(sentence("they tell no alloc_bytes before `to`")).toBe("They tell no allocated bytes before to.");
  expect(sentence('no instance has tier="live_bytes`"')).toBe('No instance has tier="live_bytes`".');
});

test("a reading between two gaps is drawn across its step", () => {
  const times = placesOf([10, 20, 50, 80, 90], 10, 0).map(([x, time]) => (Number.isNaN(time) ? "gap" : x));
  expect(times).toEqual([10, 20, "gap", 40, 50, "gap", 80, 90]);
});
