import js from "@eslint/js";
import globals from "globals";

const rules = { eqeqeq: "error", "no-unused-vars": ["error", { argsIgnorePattern: "^_" }], "prefer-const": "error" };

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
];
