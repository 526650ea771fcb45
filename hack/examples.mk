# The examples that are Go modules of their own.
# After a change to the dependencies in go.mod, run go mod tidy in each of them too.

.PHONY: examples

examples: ## Build the example provider into bin/, and pass the conformance suite with it
	go -C examples/process-provider build -o '$(BIN)/' .
	go -C examples/process-provider test -vet=off .
