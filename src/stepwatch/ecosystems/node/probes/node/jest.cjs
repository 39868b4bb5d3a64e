// The probe for jest: one more reporter, put into the configuration that jest has resolved.
"use strict";

const { onRequire } = require("./loading.cjs");

const STATUSES = { passed: "passed", failed: "failed" };
let run = null;

// Jest loads this file again, by its path, as a reporter.
module.exports = class Reporter {
  onRunStart() {
    run.started = true;
  }

  onTestResult(_, result) {
    const file = run.report.file(result.testFilePath);
    for (const test of result.testResults) {
      const expected = test.failing && test.status === "passed";
      const status = (!expected && STATUSES[test.status]) || "skipped";
      file.test([...test.ancestorTitles, test.title], status, test.failureMessages?.join("\n"));
    }
    const error = result.testExecError;
    if (error) file.broken(result.failureMessage || `${error.message}`);
    if (result.canaryPassed) run.report.add({ canary_passed: true });
  }

  onRunComplete(_, results) {
    run.report.close(!results.wasInterrupted);
    delete process.env.STEPWATCH_JEST;
  }
};

module.exports.wants = (path) => run.report.wants(path);

module.exports.install = () =>
  onRequire(/^jest-config$/, (config, parent) => {
    if (!parent.includes("/@jest/core/") || !config.readConfigs) return config;
    const readConfigs = (argv, ...rest) => {
      const found = config.readConfigs(argv, ...rest);
      if (argv.listTests || argv.showConfig || argv.clearCache) return found;
      return found.then ? found.then(probed) : probed(found);
    };
    return Object.create(config, { readConfigs: { value: readConfigs } });
  });

function probed(found) {
  const usual = found.globalConfig;
  const options = process.env.NODE_OPTIONS;
  const report = usual && require("./report.cjs").Report.open("jest");
  if (!report) return found;
  const mine = (run = { report, started: false });
  // With no test to run, jest leaves before it makes any reporter.
  process.once("exit", () => report.close(!mine.started));
  // Its workers need the preload. They hide it themselves.
  Object.assign(process.env, { STEPWATCH_JEST: "1" }, options && { NODE_OPTIONS: options });
  require("./jest_file.cjs").install();
  const theirs = usual.reporters ?? [["default", {}]];
  const globalConfig = { ...usual, bail: 0, reporters: [...theirs, [__filename, {}]] };
  if (report.only && !usual.filter) {
    Object.assign(globalConfig, { filter: `${__dirname}/jest_filter.cjs`, passWithNoTests: true });
  }
  return { ...found, globalConfig: Object.freeze(globalConfig) };
}
