package main

import (
	"context"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/hookwell/hookwell/ingress/api"
)

// askForBytes is ask for an answer of which one part is printed byte for byte. A terminal would act on a stranger's
// control characters, so there they are spelt out.
func askForBytes[In, Out any](
	ctx context.Context, r *remote, operation api.Operation[In, Out], in In, part func(Out) []byte,
) (failure error) {
	err := ask(ctx, r, operation, in, func(out Out) { failure = printBytes(part(out)) })
	if err != nil {
		return err
	}
	return failure
}

func printBytes(content []byte) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		say("%s", strings.TrimSuffix(string(content), "\n"))
		return nil
	}
	_, err := os.Stdout.Write(content)
	return err
}
