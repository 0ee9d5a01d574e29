// Empty is the baseline for any Go program.
package main

func main() {}
