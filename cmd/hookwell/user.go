package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
)

type userCmd struct {
	Add    userAddCmd    `cmd:"" help:"Add a user, and print the link at which they choose a password." example:"hookwell user add billing"`
	List   userListCmd   `cmd:"" help:"List users, with their use of the disk." example:"hookwell user list"`
	Quota  userQuotaCmd  `cmd:"" help:"Set how much of the disk a user may have." example:"hookwell user quota billing 20GiB\nhookwell user quota billing share"`
	Passwd userPasswdCmd `cmd:"" help:"Set a user's password from standard input, and sign them out." example:"hookwell user passwd me\nhookwell user passwd billing --link"`
	Remove userRemoveCmd `cmd:"" help:"Remove a user with their packages, secrets, tokens and integrations." example:"hookwell user remove billing"`
}

type userArg struct {
	Name string `arg:"" help:"The user's name."`
	remote
}

func (a *userArg) ref() control.UserRef { return control.UserRef{Name: a.Name} }

func showSetupLink(u control.UserInfo) {
	say("%s", u.SetupURL)
	note("At this link %s chooses a password. It works once, for 24 hours.", u.Name)
}

type userAddCmd struct{ userArg }

func (c *userAddCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.AddUser, c.ref(), showSetupLink)
}

type userListCmd struct{ remote }

func (c *userListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListUsers, control.None{}, func(out control.Users) {
		table(out.Users, "NAME\tROLE\tPASSWORD\tPACKAGES\tCREATED\tDISK\tQUOTA", "", func(u control.UserInfo) []any {
			role, password := "user", "not set"
			if u.Operator {
				role = "operator"
			}
			if u.HasPassword {
				password = "set"
			}
			return []any{u.Name, role, password, u.PackageCount, u.CreatedAt, humanize.IBytes(uint64(u.Disk.Used)), quotaText(u.Disk)}
		})
	})
}

func quotaText(disk control.DiskInfo) string {
	text := humanize.IBytes(uint64(disk.Quota))
	if !disk.QuotaSet {
		text += " (share)"
	}
	if disk.Full {
		text += ", full"
	}
	return text
}

type userQuotaCmd struct {
	userArg
	Size string `arg:"" help:"A size such as 20GiB, or \"share\" for the default: the user's share of the disk."`
}

func (c *userQuotaCmd) Run(ctx context.Context) error {
	var size byteSize
	if !strings.EqualFold(c.Size, "share") {
		if err := size.UnmarshalText([]byte(c.Size)); err != nil {
			return fmt.Errorf(`%w, or "share"`, err)
		}
	}
	return ask(ctx, &c.remote, api.SetQuota, control.NewQuota{Name: c.Name, Bytes: int64(size)}, func(u control.UserInfo) {
		say("%s uses %s. Their quota is %s.", u.Name, humanize.IBytes(uint64(u.Disk.Used)), quotaText(u.Disk))
	})
}

type userPasswdCmd struct {
	Link bool `help:"Print a one-time link at which the user chooses the password."`
	userArg
}

func (c *userPasswdCmd) Run(ctx context.Context) error {
	if c.Link {
		return ask(ctx, &c.remote, api.InviteUser, c.ref(), showSetupLink)
	}
	password, err := readNewPassword(ctx)
	if err != nil {
		return err
	}
	return ask(ctx, &c.remote, api.SetPassword, control.NewPassword{Name: c.Name, Password: password}, func(control.None) {
		say("Set the password of %s, and ended their sessions.", c.Name)
	})
}

// readNewPassword asks twice on a terminal, where a slip cannot be seen.
func readNewPassword(ctx context.Context) (string, error) {
	password, err := readSecret(ctx, "New password: ")
	if err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return password, err
	}
	again, err := readSecret(ctx, "Again: ")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}

type userRemoveCmd struct {
	userArg
	discardFlag
}

func (c *userRemoveCmd) Run(ctx context.Context) error {
	removal := control.UserRemoval{Name: c.Name, Force: c.Force}
	return ask(ctx, &c.remote, api.RemoveUser, removal, func(control.None) { say("Removed %s. Their events stay in the log.", c.Name) })
}

// offerSetup prints a set-up link while the operator has no password. It is not logged, since logs are kept.
func offerSetup(ctx context.Context, s *server.Server) error {
	if !s.Operator.PasswordSetAt.IsZero() {
		return nil
	}
	operator, err := api.InviteUser.Call(ctx, s.Local, control.UserRef{Name: s.Operator.Name})
	if err == nil {
		say("\nTo use the pages, choose a password for %s at this link. It works once, for 24 hours.\n\n  %s\n", operator.Name, operator.SetupURL)
	}
	return err
}

// offerPages prints a link that opens a scratch server's pages with no password.
func offerPages(ctx context.Context, s *server.Server) error {
	operator, err := s.Control.Users.As(s.Operator.Name, "local")
	if err != nil {
		return err
	}
	link, err := s.Control.Logins.SignInLink(ctx, operator)
	if err == nil {
		say("\nSee it in the pages. This link signs you in, once:\n\n  %s", link)
	}
	return err
}
