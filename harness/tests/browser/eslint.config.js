import js from "@eslint/js";
import globals from "globals";

// Run from the harness folder, so that the pages' own script is covered too.
export default [js.configs.recommended, { languageOptions: { globals: { ...globals.browser, ...globals.node } } }];
