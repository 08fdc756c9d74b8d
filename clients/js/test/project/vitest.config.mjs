import { wiretape } from "wiretape/vitest";

export default { plugins: [wiretape()], test: { include: [process.env.TESTS ?? "*.vitest.mjs"] } };
