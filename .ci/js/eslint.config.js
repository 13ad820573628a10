import js from "@eslint/js";

export default [
	js.configs.recommended,
	{
		rules: {
			// tsc knows the browser's names, and checks this.
			"no-undef": "off",
			eqeqeq: "error",
			"no-eval": "error",
			"no-shadow": "error",
			"no-var": "error",
			"prefer-const": "error",
			// Text from a trace stays text.
			"no-restricted-properties": [
				"error",
				...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
					property,
				})),
			],
		},
	},
];
