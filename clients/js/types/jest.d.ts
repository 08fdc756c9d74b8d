import type { Options } from "./index.js";

/** Add wiretape to a Jest configuration, or to a function or a promise that gives one. */
declare function wiretape<Config extends object>(config?: Config, options?: Options): Config;

declare namespace wiretape {
  export { wiretape, wiretape as default };
}

export = wiretape;
