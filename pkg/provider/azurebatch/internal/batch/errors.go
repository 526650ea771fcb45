package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// The error codes that callers act on.
const (
	CodeJobBeingDeleted = "JobBeingDeleted"
	CodeJobCompleted    = "JobCompleted"
	CodeJobExists       = "JobExists"
	CodeJobNotFound     = "JobNotFound"
	CodePoolNotFound    = "PoolNotFound"
	CodeTaskCompleted   = "TaskCompleted"
	CodeTaskExists      = "TaskExists"
	CodeTaskNotFound    = "TaskNotFound"
)

// Error is a refusal by the service, in its own words.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("Azure Batch answered %d %s", e.Status, http.StatusText(e.Status))
	}
	return "Azure Batch: " + e.Code + ": " + e.Message
}

// HasCode reports whether err is a refusal with one of the codes.
func HasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// HasStatus reports whether err is a refusal with one of the HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

func errorFrom(resp *http.Response) error {
	var body struct {
		Code    string
		Message struct{ Value string }
		Values  []struct{ Key, Value string }
	}
	// A proxy's error page, or the reply to HEAD, leaves just the status.
	if data, err := runtime.Payload(resp); err != nil || json.Unmarshal(data, &body) != nil {
		return &Error{Status: resp.StatusCode}
	}
	// The lines after the first hold a request id and a time, which would make each repeat look new.
	message, _, _ := strings.Cut(body.Message.Value, "\n")
	var details []NameValue
	for _, v := range body.Values {
		// These two echo the request: an environment value, or its signature.
		if v.Key != "PropertyValue" && v.Key != "AuthenticationErrorDetail" {
			details = append(details, NameValue{Name: v.Key, Value: v.Value})
		}
	}
	return &Error{Status: resp.StatusCode, Code: body.Code, Message: withDetails(message, details)}
}

func withDetails(message string, details []NameValue) string {
	if len(details) == 0 {
		return message
	}
	parts := make([]string, len(details))
	for i, d := range details {
		parts[i] = d.Name + ": " + d.Value
	}
	return message + " (" + strings.Join(parts, "; ") + ")"
}
