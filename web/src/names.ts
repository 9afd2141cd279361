/** Shorter names for C++ and Rust functions. The whole name is always one hover away. */

const OPERATOR = /operator\s*(<=>|<<=?|>>=?|<=?|>=?|->\*?|\(\))/y;

/** Drops what stands within angle brackets and parentheses, except an operator's own. */
function outline(name: string): string {
  let kept = "";
  for (let at = 0, depth = 0; at < name.length;) {
    OPERATOR.lastIndex = at;
    const token = OPERATOR.exec(name)?.[0] ?? (name.startsWith("->", at) ? "->" : name.charAt(at));
    at += token.length;
    if (token === "<" || token === "(") kept += depth++ || token === "(" ? "" : "<…>";
    else if (depth) depth -= Number(token === ">" || token === ")");
    else kept += token;
  }
  return kept;
}

/** `ns::Map<int, std::string>::insert(int) const` reads `ns::Map<…>::insert`. */
export function shortName(name: string): string {
  if (!name.includes("::") && !/\w[<(]/.test(name)) return name;
  const plain = name
    .replaceAll("(anonymous namespace)::", "")
    .replace(/\[abi:\w+\]/g, "")
    .replaceAll("std::__cxx11::", "std::")
    .replace(/^<(.+?)(?: as .+?)?>::(?=[^<>]*$)/, "$1::");
  return (
    outline(plain)
      .replace(/ const(?=::|$)/g, "")
      .trim() || name
  );
}

/** Only the last two parts, for where room is scarce; but a lambda keeps the function that it stands in. */
export function shortestName(name: string): string {
  const parts = shortName(name).split("::");
  const owner = parts.findLastIndex((part) => !/^(\{|\$_|'lambda|operator\(\))/.test(part));
  return parts.slice(Math.max(0, Math.min(owner, parts.length - 2))).join("::");
}

/** Where no version was given, the server calls it "unknown". */
export const releaseName = (version = "unknown"): string => (version === "unknown" ? "" : version);

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
