// Which rows a filter keeps, and in which order. A column is {name, of(row)}.

const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};
const TERM = /([^\s<>=!]+)\s*(<=|>=|!=|==|=|<|>)\s*("[^"]*"|\S+)|"[^"]*"|\S+/g;

const plain = (text) => text.replace(/^"(.*)"$/, "$1").toLowerCase();

function comparing(column, operator, operand) {
  const compare = COMPARISONS[operator === "==" ? "=" : operator];
  const text = plain(operand);
  const number = Number(text);
  const isOrdering = /[<>]/.test(operator);
  return (row) => {
    const value = column.of(row);
    if (typeof value === "number") return compare(value, number);
    return value != null && !isOrdering && compare(value.toLowerCase(), text);
  };
}

function containing(columns, word) {
  const text = plain(word);
  return (row) =>
    columns.some((column) => {
      const value = column.of(row);
      return typeof value === "string" && value.toLowerCase().includes(text);
    });
}

// Every term must hold. One is a comparison, as in `lr < 0.01`, or text that some cell contains.
export function filterFor(text, columns) {
  const tests = [...text.matchAll(TERM)].map(([term, name, operator, operand]) => {
    // A parameter or metric wins over a built-in column of the same name, whose key is its name.
    const named = columns.filter((each) => each.name === name);
    const column = named.findLast((each) => each.key !== name) ?? named[0];
    return column ? comparing(column, operator, operand) : containing(columns, term);
  });
  return (row) => tests.every((test) => test(row));
}

// Numbers, then text such as NaN, then gaps, whichever way it is sorted.
export function sorted(rows, column, isDescending) {
  const kindOf = (value) => (typeof value === "number" ? 0 : value == null || value === "" ? 2 : 1);
  const sign = isDescending ? -1 : 1;
  return rows
    .map((row) => ({ row, value: column.of(row) }))
    .sort(({ value: a }, { value: b }) => kindOf(a) - kindOf(b) || sign * ((a > b) - (a < b)))
    .map(({ row }) => row);
}
