import assert from "node:assert/strict";
import { test } from "node:test";

import { triage } from "./triage.mjs";

const provider = process.env.OPENAI_BASE_URL || "https://api.openai.com/v1";

test("a double charge goes to billing", async () => {
  assert.equal(await triage(provider, "I was charged twice."), "billing");
});
