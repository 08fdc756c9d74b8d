import { wiretape } from "wiretape/vitest";

export default { plugins: [wiretape()], test: { include: ["*.vitest.mjs"] } };
