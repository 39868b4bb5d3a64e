// Assertions that must fail. They run after the real tests, so that whatever those imported has
// had its chance, and outside any test, so that no count changes.
"use strict";

const nothing = () => {};
const UNEQUAL = ["equal", "strictEqual", "deepEqual", "deepStrictEqual"];

const WITH_ASSERT = [
  ...UNEQUAL.map((name) => (assert) => assert[name](1, 2)),
  (assert) => assert.deepStrictEqual({ a: 1 }, { a: 2 }),
  (assert) => assert.notStrictEqual(1, 1),
  (assert) => assert.ok(false, "canary"),
  (assert) => assert.match("a", /b/),
  (assert) => assert.throws(nothing),
];
const WITH_MATCHERS = [
  ...["toBe", "toEqual", "toStrictEqual", "toBeCloseTo"].map((name) => (e) => e(1)[name](2)),
  (expect) => expect({ a: 1 }).toEqual({ a: 2 }),
  (expect) => expect({ a: 1 }).toMatchObject({ a: 2 }),
  (expect) => expect(false).toBeTruthy(),
  (expect) => expect([1]).toContain(2),
  (expect) => expect(nothing).toThrow(),
];
const WITH_CHAINS = [
  (expect) => expect(1).to.equal(2),
  (expect) => expect({ a: 1 }).to.eql({ a: 2 }),
  (expect) => expect(nothing).to.throw(),
];

// What a library does not offer throws too, and so counts as failed.
const passes = (canary) => {
  try {
    canary();
    return true;
  } catch {
    return false;
  }
};

// Each holder is a module or a global object, which may have an `expect` and an `assert`.
exports.canaryPasses = (...holders) => {
  const assert = require("assert");
  return [{ assert }, { assert: assert.strict }, ...holders].some(
    (holder) =>
      WITH_ASSERT.some((canary) => passes(() => canary(holder.assert))) ||
      [...WITH_MATCHERS, ...WITH_CHAINS].some((canary) => passes(() => canary(holder.expect))),
  );
};
