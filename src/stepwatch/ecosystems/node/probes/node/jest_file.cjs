// The part of jest's probe that runs where a test file does, which is often a worker.
"use strict";

const { canaryPasses } = require("./canary.cjs");
const { hidePreload } = require("./environment.cjs");
const { onRequire } = require("./loading.cjs");

const FRAMEWORK = /\/jest-circus\/(build\/)?runner\.js$|\/jest-jasmine2\/build\/index\.js$/;
let installed = false;

exports.install = () => {
  if (installed) return;
  installed = true;
  onRequire(FRAMEWORK, (framework) => {
    if (typeof framework === "function") return watched(framework);
    if (typeof framework.default !== "function") return framework;
    return { __esModule: true, default: watched(framework.default) };
  });
};

const watched = (usual) => async (globalConfig, config, environment, ...rest) => {
  for (const env of [process.env, environment.global?.process?.env ?? {}]) {
    hidePreload(env);
    delete env.STEPWATCH_JEST;
  }
  const failing = noteFailing(environment);
  const result = await usual(globalConfig, config, environment, ...rest);
  for (const test of result.testResults ?? []) {
    if (failing.has(JSON.stringify([...test.ancestorTitles, test.title]))) test.failing = true;
  }
  if (canaryPasses(environment.global)) result.canaryPassed = true;
  return result;
};

// Before jest 30, a result does not tell `test.failing` from a test that passed.
function noteFailing(environment) {
  const failing = new Set();
  const usual = environment.handleTestEvent;
  environment.handleTestEvent = function (event) {
    if (event.name === "test_start" && event.test.failing) {
      const titles = [];
      for (let part = event.test; part.parent; part = part.parent) titles.unshift(part.name);
      failing.add(JSON.stringify(titles));
    }
    return usual?.apply(this, arguments);
  };
  return failing;
}
