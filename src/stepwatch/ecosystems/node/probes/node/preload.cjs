// Every Node process of a check loads this first. It only lies in wait for a runner.
"use strict";

if (parseInt(process.versions.node, 10) >= 16) {
  if (process.env.STEPWATCH_REPORTS) {
    require("./jest.cjs").install();
    require("./mocha.cjs").install();
    if (require("worker_threads").isMainThread) {
      require("./vitest.cjs").install();
      require("./node_test.cjs").install();
      require("./yarn.cjs").install();
    }
  } else if (process.env.STEPWATCH_JEST) {
    require("./jest_file.cjs").install();
  }
}
