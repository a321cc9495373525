// Takes JSON apart as text. Parsing would round a long number, respell 10.50, and move a column named 2024 to the front.

/** @typedef {string} Json is the text of one value, with no space between its tokens. */

/**
 * Returns the members of an object, and nothing for any other value.
 * @param {Json | undefined} json
 */
export function membersOf(json) {
  if (!json?.startsWith("{")) return undefined;
  /** @type {Map<string, Json>} */
  const members = new Map();
  let [depth, start, colon] = [0, 1, 0];
  for (let at = 1; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      at = endOfString(json, at);
    } else if (character === "{" || character === "[") {
      depth++;
    } else if (depth > 0) {
      if (character === "}" || character === "]") depth--;
    } else if (character === ":") {
      colon = at;
    } else if ((character === "," || character === "}") && colon > start) {
      members.set(JSON.parse(json.slice(start, colon)), json.slice(colon + 1, at));
      start = at + 1;
    }
  }
  return members;
}

/**
 * @param {Json} json
 * @param {number} opening is the index of a string's first quote.
 */
function endOfString(json, opening) {
  let at = opening + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at;
}

/**
 * Returns a string's content, and any other value as it is written.
 * @param {Json} json
 * @returns {string}
 */
export function unquoted(json) {
  return json.startsWith('"') ? JSON.parse(json) : json;
}

/** @param {Json} json */
export function indented(json) {
  const deepest = 20; // Or a value that is only brackets would grow with the square of its length.
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, deepest))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if ("{[,".includes(token)) return token + newLine();
    if ("}]".includes(token)) return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}
