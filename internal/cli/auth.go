package cli

import "github.com/spf13/cobra"

func (a *app) authCommand() *cobra.Command { return &cobra.Command{Use: "auth"} }
