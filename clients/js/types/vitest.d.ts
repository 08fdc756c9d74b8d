import type { Options } from "./index.js";

/** The Vitest plugin that gives each test a run. */
declare function wiretape(options?: Options): { name: string };

declare namespace wiretape {
  export { wiretape, wiretape as default };
}

export = wiretape;
