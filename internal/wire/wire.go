// Package wire steps over the fields of a protobuf message without decoding or copying them.
package wire

import "google.golang.org/protobuf/encoding/protowire"

// All reports whether the message is well formed and each of its fields passes the test. The value of
// a string or a message comes without its length.
func All(message []byte, test func(number protowire.Number, value []byte) bool) bool {
	for len(message) > 0 {
		number, value, size := next(message)
		if size < 0 || !test(number, value) {
			return false
		}
		message = message[size:]
	}
	return true
}

// Valid reports whether the message is well formed.
func Valid(message []byte) bool {
	return All(message, func(protowire.Number, []byte) bool { return true })
}

// First returns the first field of that number, or nil.
func First(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		number, value, size := next(message)
		if size < 0 {
			break
		}
		if number == wanted {
			return value
		}
		message = message[size:]
	}
	return nil
}

// next returns a negative size if the message is malformed.
func next(message []byte) (number protowire.Number, value []byte, size int) {
	// Most fields are short strings, whose tag and length take a byte each.
	const oneByte = 0x80
	if len(message) >= 2 && message[0]|message[1] < oneByte {
		number, wireType := protowire.DecodeTag(uint64(message[0]))
		if size = 2 + int(message[1]); wireType == protowire.BytesType && number > 0 && size <= len(message) {
			return number, message[2:size], size
		}
	}
	number, wireType, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return 0, nil, tagSize
	}
	if wireType == protowire.BytesType {
		value, size = protowire.ConsumeBytes(message[tagSize:])
	} else if size = protowire.ConsumeFieldValue(number, wireType, message[tagSize:]); size >= 0 {
		value = message[tagSize : tagSize+size]
	}
	if size < 0 {
		return 0, nil, size
	}
	return number, value, tagSize + size
}

// Unmarshaler is a generated type. Each call adds to what it holds.
type Unmarshaler interface{ Unmarshal([]byte) error }

// UnmarshalExcept decodes all but the fields of one number.
func UnmarshalExcept(message []byte, skipped protowire.Number, into Unmarshaler) error {
	for at := 0; at < len(message); {
		number, _, size := next(message[at:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number != skipped {
			at += size
			continue
		}
		if err := into.Unmarshal(message[:at]); err != nil {
			return err
		}
		message, at = message[at+size:], 0
	}
	return into.Unmarshal(message)
}
