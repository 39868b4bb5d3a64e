// The part of jest's probe that runs where a test file does, which is often a worker.
"use strict";

const { canaryPasses } = require("./canary.cjs");
const { hidePreload } = require("./environment.cjs");
const { onRequire } = require("./loading.cjs");

const FRAMEWORK = /\/jest-circus\/(build\/)?runner\.js$|\/jest-jasmine2\/build\/index\.js$/;
let installed = false;
let watcher;

exports.install = () => {
  if (installed) return;
  installed = true;
  onRequire(FRAMEWORK, (framework) => {
    watcher = require("./watch.cjs").start();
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
  if (watcher) tellWatcher(globalConfig, config, environment, rest[1]);
  const result = await usual(globalConfig, config, environment, ...rest);
  for (const test of result.testResults ?? []) {
    if (failing.has(JSON.stringify([...test.ancestorTitles, test.title]))) test.failing = true;
  }
  if (canaryPasses(environment.global)) result.canaryPassed = true;
  return result;
};

function tellWatcher(globalConfig, config, environment, path) {
  const { setupFiles, setupFilesAfterEnv, snapshotSerializers, testEnvironment } = config;
  const forAll = [globalConfig.globalSetup, globalConfig.globalTeardown, config.globalSetup];
  const setup = [setupFiles, setupFilesAfterEnv, snapshotSerializers, testEnvironment, forAll];
  const usual = environment.handleTestEvent;
  environment.handleTestEvent = function ({ name, test }) {
    if (name === "run_start") {
      watcher.becomeRunner(setup.flat());
      watcher.testsBegin();
    }
    if (name === "test_done") watcher.testEnded(path, !test.errors.length && !test.failing);
    if (name === "run_finish") watcher.testsEnd();
    return usual?.apply(this, arguments);
  };
}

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
