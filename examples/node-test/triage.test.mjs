import assert from "node:assert/strict";
import { test } from "node:test";

import { triage } from "./triage.mjs";
import { withTap } from "./wiretape.mjs";

const provider = process.env.OPENAI_BASE_URL || "https://api.openai.com/v1";

test("a double charge goes to billing", () =>
  withTap("double-charge", async (through) => {
    assert.equal(await triage(through(provider), "I was charged twice."), "billing");
  }));
