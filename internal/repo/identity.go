package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// signatures returns the author and the committer that the user's Git would
// write. Where it would have to guess, they are Drydock.
func (r *Repo) signatures(ctx context.Context, u *userRepo, when time.Time) (author, committer string, err error) {
	config, _, err := r.listConfig(ctx, &userRepo{gitDir: u.gitDir})
	if when.Unix() <= 0 {
		when = time.Now()
	}
	sign := func(role string) string {
		setting := func(field, fallback string) string {
			return plainField(cmp.Or(os.Getenv(strings.ToUpper("GIT_"+role+"_"+field)), config[role+"."+field], config["user."+field], fallback))
		}
		name, address := setting("name", ""), setting("email", os.Getenv("EMAIL"))
		if name == "" || address == "" {
			name, address = "Drydock", "drydock@localhost"
		}
		return fmt.Sprintf("%s <%s> %d %s", name, address, when.Unix(), when.Format("-0700"))
	}
	return sign("author"), sign("committer"), err
}

// plainField drops what would end a signature's field early.
func plainField(value string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '<' || r == '>' || r < ' ' {
			return -1
		}
		return r
	}, value))
}
