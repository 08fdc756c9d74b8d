// ESLint's settings for the viewer's scripts. The linter is the one that the JavaScript client installs.
import { createRequire } from "node:module";

const require = createRequire(new URL("../clients/js/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: require("globals").browser },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-control-regex": "off", // The page looks for control characters in order to spell them out.
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "prefer-const": "error",
    },
  },
];
