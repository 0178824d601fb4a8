package main

import "testing"

func TestASpreadsheetRunsNoCell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t=1": "' =1", "＝1": "'＝1",
		"named a;=1;\"@b": "named a;'=1;'\"@b", "a\r\n=1": `a\n=1`, "my-package, 1+1": "my-package, 1+1",
	} {
		if got := spreadsheetText(text); got != want {
			t.Errorf("%q became %q, and not %q", text, got, want)
		}
	}
}
