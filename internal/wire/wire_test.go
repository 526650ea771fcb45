package wire

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func FuzzNextAgreesWithProtowire(f *testing.F) {
	for _, seed := range []string{"", "\x0a\x02ab", "\x0a\x03ab", "\x02\x00", "\x08\x01", "\x08\x81\x01", "\x8a\x01\x01a", "\x0b\x0c", "\x0d123"} {
		f.Add([]byte(seed))
	}
	f.Add(protowire.AppendBytes([]byte{0x0a}, make([]byte, 200)))
	f.Fuzz(func(t *testing.T, message []byte) {
		number, value, size := next(message)
		wantNumber, wireType, wantSize := protowire.ConsumeField(message)
		if size != wantSize || size > 0 && number != wantNumber {
			t.Fatalf("field %d of %d bytes, want %d of %d", number, size, wantNumber, wantSize)
		}
		if size < 0 {
			return
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		want := message[tagSize:size]
		if wireType == protowire.BytesType {
			want, _ = protowire.ConsumeBytes(want)
		}
		if !bytes.Equal(value, want) || !bytes.Equal(First(message, number), want) {
			t.Errorf("the value is %q, want %q", value, want)
		}
	})
}
