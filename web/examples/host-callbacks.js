// A host op calls JavaScript each time that the graph runs. Host ops keep
// their order, which the graph shows as dashed control edges.
import * as df from "defun";

function median(x) {
  const sorted = x.data().sort();
  return sorted[sorted.length >> 1];
}

const log = (value) => console.log("median", value.item());

const centre = df.fn(function centre(x) {
  // The spec of the result gives the rest of the graph its shapes.
  const middle = df.host(median, [x], df.spec([]), { name: "median" });
  df.host(log, [middle], [], { name: "log" });
  return x.sub(middle);
});

console.log(centre(df.tensor([9, 1, 4])));
console.log(centre(df.tensor([20, 30, 10])));

// Under runAsync a callback may wait, as for a server or a database.
async function fetchRate(currency) {
  await new Promise((resolve) => setTimeout(resolve, 20));
  return { EUR: 0.5, JPY: 150 }[currency.item()];
}

const convert = df.fn(function convert(prices, currency) {
  const rate = df.host(fetchRate, [currency], df.spec([]), { name: "rate" });
  return prices.mul(rate);
});

// Both runs are in flight at once: see the timeline.
const prices = df.tensor([2, 10]);
const [euros, yen] = await Promise.all([
  convert.runAsync([prices, df.tensor("EUR")]),
  convert.runAsync([prices, df.tensor("JPY")]),
]);
console.log("in euros", euros.toArray().join(" and "));
console.log("in yen", yen.toArray().join(" and "));
