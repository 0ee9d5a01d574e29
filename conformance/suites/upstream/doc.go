// Package upstream tests the expression engine and the parser against GitHub's
// test cases and schemas, real workflows and actions, and GitHub's npm
// packages. The TestValidate and TestPlan suites run the built tools;
// the others need synthetic contexts or lowered limits, and run in-process.
//
// Each suite is a test with one subtest a case. Semantics are compared (accepted
// or not, positions, values), never wording. A case that is listed in
// differences.tsv must differ in the way listed, and is then reported as
// skipped, with a message that starts "known difference:".
package upstream
