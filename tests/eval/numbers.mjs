export const sum = (items, measure = Number) =>
  items.reduce((total, item) => total + Number(measure(item)), 0);

/** To four decimals. `null` if there is nothing to divide by. */
export const ratio = (part, whole) => (whole === 0 ? null : Number((part / whole).toFixed(4)));
