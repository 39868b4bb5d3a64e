// Keeps a run of jest to the wanted files. Jest 30 takes paths, and earlier versions objects.
"use strict";

const { wants } = require("./jest.cjs");

module.exports = async (paths) => ({
  filtered: paths.filter(wants).flatMap((test) => [test, { test }]),
});
