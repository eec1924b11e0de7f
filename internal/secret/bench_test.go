package secret

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"testing"
)

// buildOutput has what makes probes fire: URLs, hashes, and words such as "key".
func buildOutput(size int) []byte {
	var out bytes.Buffer
	for i := 0; out.Len() < size; i++ {
		fmt.Fprintf(&out, `[%[1]d/9000] gcc -O2 -Wall -Iinclude -c src/module%[1]d/tokenizer.c -o build/module%[1]d/tokenizer.o
src/module%[1]d/keymap.c:%[1]d:17: warning: unused variable 'key' [-Wunused-variable]
Downloading https://packages.example.com/task-runner/-/task-runner-1.%[1]d.0.tgz (48 kB)
  sha256:%[2]x integrity sha512-%[3]s
   Compiling serde_derive v1.0.%[1]d
=== RUN   TestPasswordReset/case_%[1]d
--- PASS: TestPasswordReset/case_%[1]d (0.01s)
ok  	example.com/shop/internal/orders%[1]d	0.412s
`, i, sha256.Sum256(fmt.Append(nil, i)), decoy(fmt.Sprint(i), 60))
	}
	return out.Bytes()
}

func maskerOfTwenty() *Masker {
	masker := &Masker{}
	for i := range 20 {
		masker.Add(fmt.Sprint("KEY", i), []string{"", "sk-", "p@ss/"}[i%3]+decoy(fmt.Sprint("known", i), 16+3*i))
	}
	return masker
}

func BenchmarkMaskBuildOutput(b *testing.B) {
	output := buildOutput(8 << 20)
	for _, chunkBytes := range []int{32 << 10, 80} {
		b.Run(fmt.Sprint("chunk=", chunkBytes), func(b *testing.B) {
			w := maskerOfTwenty().Writer(io.Discard)
			defer w.Close()
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				for chunk := range slices.Chunk(output, chunkBytes) {
					_, _ = w.Write(chunk)
				}
			}
		})
	}
}

// BenchmarkFirstUse is what every run pays once.
func BenchmarkFirstUse(b *testing.B) {
	for b.Loop() {
		maskerOfTwenty().MaskString("")
	}
}
