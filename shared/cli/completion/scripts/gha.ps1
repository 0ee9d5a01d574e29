# Completion for gha and its tools. Each tool computes its own completions.

Register-ArgumentCompleter -Native -CommandName (-split 'gha gha-broker gha-event gha-exec gha-lock gha-parse gha-plan gha-report gha-secret-migrate gha-upload gha-verify') -ScriptBlock {
    param([string] $word, [Management.Automation.Language.CommandAst] $command, [int] $cursor)

    [string] $tool, [string[]] $before = $command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object {
        if ($_ -is [Management.Automation.Language.StringConstantExpressionAst]) { $_.Value } else { $_.Extent.Text }
    }
    [string] $kind, [string[]] $lines = & $tool "--complete=$word" $before 2>$null
    [string] $flag = [regex]::Match($word, '^--[^=]*=').Value

    if ($kind -eq 'words') {
        foreach ($line in $lines) {
            [string] $choice, [string] $help = $line -split "`t"
            [Management.Automation.CompletionResult]::new($flag + $choice, $choice, 'ParameterValue', "$choice  $help")
        }
        return
    }
    foreach ($path in [Management.Automation.CompletionCompleters]::CompleteFilename($word.Substring($flag.Length))) {
        if ($kind -eq 'files' -or $path.ResultType -eq 'ProviderContainer') {
            [Management.Automation.CompletionResult]::new($flag + $path.CompletionText, $path.ListItemText, $path.ResultType, $path.ToolTip)
        }
    }
}
