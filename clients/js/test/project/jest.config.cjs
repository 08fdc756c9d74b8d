const { wiretape } = require("wiretape/jest");

module.exports = wiretape({ testMatch: ["**/*.jest.cjs"], transform: {} });
