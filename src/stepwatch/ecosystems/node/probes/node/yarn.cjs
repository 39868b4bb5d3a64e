// Yarn puts a `node` of its own first on a script's PATH, which would hide the stand-in.
"use strict";

const { withStandInsFirst } = require("./environment.cjs");

exports.install = () => {
  if (!/\/yarn(pkg|-[^/]*)?(\.c?js)?$/.test(process.argv[1] ?? "")) return;
  const children = require("child_process");
  const usual = children.spawn;
  children.spawn = function (...words) {
    const mend = (word) => (word?.env?.PATH ? { ...word, env: withStandInsFirst(word.env) } : word);
    return usual.apply(this, words.map(mend));
  };
};
