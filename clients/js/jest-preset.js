"use strict";

module.exports = require("./src/jest/config.js")({});
