/** How names, figures and selectors read. These need no browser. */
import { expect, test } from "@playwright/test";

import { bytes, change, count, seconds, share, terse } from "../src/format";
import { shortestName, shortName } from "../src/names";
import { Route } from "../src/route";
import { filterOf, selectorOf } from "../src/selector";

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
  expect(selectorOf("a b", [])).toBe('{service="a b"}');
  expect(selectorOf("", [filterOf("tier", 'x",host="y')])).toBe('{tier="x\\",host=\\"y"}');
  expect(selectorOf("", [filterOf("tier", "~.*")])).toBe('{tier="~.*"}');
});

test("a link keeps the scope, and drops what belongs to one view", () => {
  const route = new Route("#/service?service=a%26b&where=x%3D1&where=y%3D2&zoom=7");
  expect(route.to("leaks")).toBe("#/leaks?service=a%26b&where=x%3D1&where=y%3D2");
  expect(route.with({ where: null, zoom: "8" })).toBe("#/service?service=a%26b&zoom=8");
});
