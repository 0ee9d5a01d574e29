// Package twirp implements Twirp, the RPC framing of GitHub's Results service.
//
// Messages are structs whose JSON names are the protocol's field names. Those with `proto` tags can also be
// encoded as protobuf, which Rust clients send.
package twirp

import (
	"bytes"
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
)

const (
	maxMessageBytes = 1 << 20

	jsonType  = "application/json"
	protoType = "application/protobuf"
)

// A Code is the kind of an [Error].
type Code string

// The toolkit retries for half a minute after a 429 or a 5xx. None of these codes maps to such a status.
const (
	Malformed          Code = "malformed"
	InvalidArgument    Code = "invalid_argument"
	Unauthenticated    Code = "unauthenticated"
	PermissionDenied   Code = "permission_denied"
	NotFound           Code = "not_found"
	BadRoute           Code = "bad_route"
	AlreadyExists      Code = "already_exists"
	FailedPrecondition Code = "failed_precondition"
)

func (c Code) getHTTPStatus() int {
	switch c {
	case Malformed, InvalidArgument:
		return http.StatusBadRequest
	case Unauthenticated:
		return http.StatusUnauthorized
	case PermissionDenied:
		return http.StatusForbidden
	case NotFound, BadRoute:
		return http.StatusNotFound
	case AlreadyExists:
		return http.StatusConflict
	}
	return http.StatusPreconditionFailed
}

// An Error is the wire format of a failed call.
type Error struct {
	Code Code   `json:"code"`
	Msg  string `json:"msg"`
}

func (e *Error) Error() string { return e.Msg }

// Errorf returns an [Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// WriteError writes err as the response.
func WriteError(w http.ResponseWriter, err error) {
	twirpErr := Error{FailedPrecondition, err.Error()}
	if typedErr, ok := errors.AsType[*Error](err); ok {
		twirpErr.Code = typedErr.Code
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(twirpErr.Code.getHTTPStatus())
	_ = json.NewEncoder(w).Encode(twirpErr) // the client may have disconnected
}

// An Int64 is written as a JSON string, and read from a string or a number.
type Int64 int64

// MarshalJSON implements [json.Marshaler].
func (n Int64) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `"%d"`, int64(n)), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Int64) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
	*n = Int64(value)
	return err
}

// Serve decodes the request, calls method, and writes the response in the request's encoding.
func Serve[In, Out any](w http.ResponseWriter, r *http.Request, method func(*http.Request, In) (Out, error)) {
	decode, encode := decodeJSON, json.Marshal
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType == protoType {
		decode, encode = decodeProto, encodeProto
	} else {
		mediaType = jsonType
	}

	var input In
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	if err == nil {
		err = decode(body, &input)
	}
	if err != nil {
		WriteError(w, Errorf(Malformed, "the request cannot be read: %v", err))
		return
	}
	output, err := method(r, input)
	if err == nil {
		body, err = encode(output)
	}
	if err != nil {
		WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(body) // the client may have disconnected
}

// Call sends a JSON request. If the server returns a Twirp error, the returned error wraps an [Error].
func Call(ctx context.Context, client *http.Client, url, token string, input, output any) error {
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", jsonType)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxMessageBytes)); err != nil {
		return err
	}
	if response.StatusCode == http.StatusOK {
		return decodeJSON(body, output)
	}
	twirpErr := &Error{}
	if json.Unmarshal(body, twirpErr) != nil || twirpErr.Code == "" {
		return errors.New(response.Status)
	}
	twirpErr.Msg = strings.ReplaceAll(twirpErr.Msg, token, "***") // the message reaches the job, which must not get the token
	return fmt.Errorf("%s: %w", response.Status, twirpErr)
}

// decodeJSON accepts both size_bytes and sizeBytes, as protobuf's JSON mapping does.
func decodeJSON(body []byte, message any) error {
	return jsonv2.Unmarshal(body, message, jsonv2.MatchCaseInsensitiveNames(true))
}
