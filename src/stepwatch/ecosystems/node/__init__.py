"""JavaScript and TypeScript: jest, vitest, mocha and `node --test`, and npm and its like."""
