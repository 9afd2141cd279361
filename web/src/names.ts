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

/** Only the last two parts, for where room is scarce. */
export const shortestName = (name: string): string => shortName(name).split("::").slice(-2).join("::");

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
