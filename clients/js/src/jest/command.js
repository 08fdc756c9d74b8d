"use strict";

const { flagsAmong, shellLine } = require("../wording.js");

/** What runs this suite again. Jest needs a flag of Node's for ES modules. */
function jestCommand() {
  const flag = "--experimental-vm-modules";
  const hasModules = [...process.execArgv, process.env.NODE_OPTIONS].some((words) => words?.includes(flag));
  const flags = flagsAmong(process.argv.slice(2), ["--config", "-c", "--rootDir"]);
  return shellLine([...(hasModules ? [`NODE_OPTIONS=${flag}`] : []), "npx", "jest", ...flags]);
}

module.exports = { jestCommand };
