// One tap for each test, from the `wiretape serve` at $CONTROL_URL. RECORD=1 records afresh.

const control = process.env.CONTROL_URL || "http://127.0.0.1:8080";
const recording = process.env.RECORD === "1";

async function call(method, path, order) {
  const response = await fetch(`${control}/_wiretape/${path}`, {
    method,
    headers: { "x-wiretape-token": process.env.WIRETAPE_TOKEN ?? "" },
    body: JSON.stringify(order),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

// `body` is given a function that turns a provider's base URL into one that goes through the tap.
export async function withTap(run, body) {
  const options = recording ? { overwrite: true } : { "require-all": true };
  const tap = await call("POST", "taps", { mode: recording ? "record" : "replay", run, options });
  let passed = false;
  try {
    await body((url) => `${tap.url}/${url.replace("://", "/")}`);
    passed = true;
  } finally {
    // A failed test must not replace a good run.
    const report = await call("DELETE", `taps/${tap.id}`, passed ? {} : { keep: false });
    // The code under test may have swallowed the miss. If it did not, the report says more than its error.
    if (report.diverged || report.damage.length) throw new Error(report.summary);
  }
}
