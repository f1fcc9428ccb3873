/** Lint rules of the project's own. @module */
const plugin: Deno.lint.Plugin = {
  name: "pier",
  rules: {
    "no-comma-operator": {
      create: (context) => ({
        SequenceExpression: (node) => context.report({ node, message: "Write each step as a statement of its own" }),
      }),
    },
  },
};

export default plugin;
