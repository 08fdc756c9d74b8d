package triage

import (
	"cmp"
	"os"
	"testing"
)

var provider = cmp.Or(os.Getenv("OPENAI_BASE_URL"), "https://api.openai.com/v1")

func TestDoubleChargeGoesToBilling(t *testing.T) {
	t.Parallel()
	tap := openTap(t, "double-charge")
	if team := Triage(tap.through(provider), "I was charged twice."); team != "billing" {
		t.Errorf("the ticket went to %s", team)
	}
}
