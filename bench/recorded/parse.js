// Work for a recording, with deep and varied stacks: parses, compares and prints
// Node's own library. Run with --expose-internals, for Node's bundled parser.
'use strict';

const assert = require('assert');
const util = require('util');
const acorn = require('internal/deps/acorn/acorn/dist/acorn');

const options = {ecmaVersion: 'latest', allowReturnOutsideFunction: true, allowHashBang: true};
const sources = Object.entries(process.binding('natives'))
    .filter(([name]) => name !== 'config' && !name.includes('deps/'))
    .map(([, source]) => source);
const end = Date.now() + 1000 * Number(process.argv[2]);

while (Date.now() < end) {
  const source = sources[Math.floor(Math.random() * sources.length)];
  const tree = acorn.parse(source, options);
  const statement = tree.body[tree.body.length >> 1];
  assert.deepStrictEqual(acorn.parse(source, options).body[tree.body.length >> 1], statement);
  util.inspect(statement, {depth: 12});
}
