package triage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

type object = map[string]any

type tap struct{ ID, URL string }

// through turns a provider's base URL into one that goes through the tap.
func (tap tap) through(url string) string {
	return tap.URL + "/" + strings.Replace(url, "://", "/", 1)
}

// openTap gives the test a tap of its own, from the `wiretape serve` at $CONTROL_URL. RECORD=1 records afresh.
func openTap(t *testing.T, run string) tap {
	t.Helper()
	order := object{"mode": "replay", "run": run, "options": object{"require-all": true}}
	if os.Getenv("RECORD") == "1" {
		order = object{"mode": "record", "run": run, "options": object{"overwrite": true}}
	}
	var opened tap
	control(t, "POST", "taps", order, &opened)
	t.Cleanup(func() {
		closing := object{}
		if t.Failed() || t.Skipped() { // Such a test must not replace a good run.
			closing["keep"] = false
		}
		var report struct {
			Diverged bool
			Damage   []string
			Summary  string
		}
		control(t, "DELETE", "taps/"+opened.ID, closing, &report)
		if report.Diverged || len(report.Damage) > 0 { // The code under test may have swallowed the miss.
			t.Error(report.Summary)
		}
	})
	return opened
}

func control(t *testing.T, method, path string, order object, answer any) {
	t.Helper()
	body, _ := json.Marshal(order)
	server := cmp.Or(os.Getenv("CONTROL_URL"), "http://127.0.0.1:8080")
	request, err := http.NewRequest(method, server+"/_wiretape/"+path, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("x-wiretape-token", os.Getenv("WIRETAPE_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	if response.StatusCode >= 400 {
		var refusal struct{ Message string }
		_ = json.Unmarshal(body, &refusal)
		t.Fatal(cmp.Or(refusal.Message, response.Status))
	}
	if err := json.Unmarshal(body, answer); err != nil {
		t.Fatal(err)
	}
}
