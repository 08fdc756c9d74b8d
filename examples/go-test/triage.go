// Package triage routes support tickets.
package triage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
)

var teams = regexp.MustCompile("billing|shipping")

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Triage names the team for a ticket. When the model cannot be asked, a person decides.
func Triage(baseURL, ticket string) string {
	body, _ := json.Marshal(map[string]any{
		"model":    "gpt-4o-mini",
		"messages": []message{{"user", "Answer with one word, billing or shipping: " + ticket}},
	})
	request, err := http.NewRequest("POST", baseURL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return "person"
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+cmp.Or(os.Getenv("OPENAI_API_KEY"), "dummy"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "person"
	}
	defer response.Body.Close()
	var answer struct{ Choices []struct{ Message message } }
	if json.NewDecoder(response.Body).Decode(&answer) != nil || len(answer.Choices) == 0 {
		return "person"
	}
	return cmp.Or(teams.FindString(strings.ToLower(answer.Choices[0].Message.Content)), "person")
}
