package twirp

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// The messages with `proto` tags are flat: their fields are booleans, integers, strings and, in requests,
// lists of strings. Generated code would add start-up time to every run.

func getFieldNumber(field reflect.StructField) (protowire.Number, error) {
	number, err := strconv.ParseInt(field.Tag.Get("proto"), 10, 32)
	if err != nil {
		return 0, errors.New("this method is served in JSON only")
	}
	return protowire.Number(number), nil
}

func decodeProto(body []byte, message any) error {
	targets := map[protowire.Number]any{}
	for field, value := range reflect.ValueOf(message).Elem().Fields() {
		number, err := getFieldNumber(field)
		if err != nil {
			return err
		}
		targets[number] = value.Addr().Interface()
	}
	for len(body) > 0 {
		number, wireType, fieldSize := protowire.ConsumeField(body)
		if fieldSize < 0 {
			return fmt.Errorf("invalid protobuf: %w", protowire.ParseError(fieldSize))
		}
		_, _, tagSize := protowire.ConsumeTag(body)
		var integer uint64
		var text string
		switch value := body[tagSize:fieldSize]; wireType {
		case protowire.VarintType:
			integer, _ = protowire.ConsumeVarint(value)
		case protowire.BytesType:
			text, _ = protowire.ConsumeString(value)
		}
		switch target := targets[number].(type) {
		case *bool:
			*target = integer != 0
		case *Int64:
			*target = Int64(integer)
		case *string:
			*target = text
		case *[]string:
			*target = append(*target, text)
		}
		body = body[fieldSize:]
	}
	return nil
}

func encodeProto(message any) (body []byte, err error) {
	for field, value := range reflect.ValueOf(message).Fields() {
		number, err := getFieldNumber(field)
		if err != nil {
			return nil, err
		}
		if value.IsZero() {
			continue
		}
		switch value := value.Interface().(type) {
		case bool:
			body = protowire.AppendVarint(protowire.AppendTag(body, number, protowire.VarintType), 1)
		case Int64:
			body = protowire.AppendVarint(protowire.AppendTag(body, number, protowire.VarintType), uint64(value))
		case string:
			body = protowire.AppendString(protowire.AppendTag(body, number, protowire.BytesType), value)
		}
	}
	return body, nil
}
