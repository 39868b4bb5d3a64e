// Takes the probes out of the environment that tests see, and that their own children inherit.
"use strict";

const path = require("path");

const { STEPWATCH_PRELOAD, STEPWATCH_PROBES } = process.env;
const STAND_INS = `${STEPWATCH_PROBES}/bin`;

exports.hidePreload = (env) => {
  const rest = (env.NODE_OPTIONS ?? "").replace(STEPWATCH_PRELOAD, "").trim();
  if (rest) env.NODE_OPTIONS = rest;
  else delete env.NODE_OPTIONS;
};

// A stand-in is a shell script, and a shell drops variables with names such as `INPUT_A-B`.
exports.hideStandIns = (env) => {
  const folders = env.PATH?.split(path.delimiter).filter((folder) => folder !== STAND_INS);
  if (folders) env.PATH = folders.join(path.delimiter);
};

exports.withStandInsFirst = (env) => ({ ...env, PATH: STAND_INS + path.delimiter + env.PATH });
