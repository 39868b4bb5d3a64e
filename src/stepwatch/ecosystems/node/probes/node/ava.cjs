// Has ava print TAP, in which it names every test.
"use strict";

const PROGRAM = /\/node_modules\/(\.bin\/ava|ava\/(entrypoints\/)?cli\.m?js)$/;
const COMMANDS = ["debug", "reset-cache", "--watch", "-w", "--tap", "-t"];

exports.install = () => {
  const [, program = "", ...words] = process.argv;
  if (!PROGRAM.test(program) || words.some((word) => COMMANDS.includes(word))) return;
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  process.argv.splice(2 + end, 0, "--tap", "--no-fail-fast");
};
